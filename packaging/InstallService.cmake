# Installs the default config and the unit. It runs at install time, because only then is the prefix known.
cmake_policy(VERSION 4.4)

cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
string(REGEX REPLACE "/$" "" prefix "${prefix}")
cmake_path(ABSOLUTE_PATH bin_dir BASE_DIRECTORY "${prefix}/")
if(prefix STREQUAL "/usr")
  set(config_dir /etc/scribed)
else()
  set(config_dir "${prefix}/etc/scribed")
endif()

if(EXISTS "$ENV{DESTDIR}${config_dir}/scribe.conf")
  message(STATUS "Keeping: $ENV{DESTDIR}${config_dir}/scribe.conf")
else()
  file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/scribe.conf" DESTINATION "${config_dir}")
endif()
file(INSTALL DESTINATION "${config_dir}/conf.d" TYPE DIRECTORY FILES "")

set(unit "${prefix}/lib/systemd/system/scribed.service")
message(STATUS "Installing: $ENV{DESTDIR}${unit}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/scribed.service.in" "$ENV{DESTDIR}${unit}" @ONLY NO_SOURCE_PERMISSIONS)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
