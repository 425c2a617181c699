# Installs what the programs generate from their own option tables: scribe.conf(5) and the shell completions.
# It runs after InstallService.cmake, which sets `prefix`.
cmake_policy(VERSION 4.4)

function(install_text path text)
  cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY "${prefix}/")
  message(STATUS "Installing: $ENV{DESTDIR}${path}")
  cmake_path(GET path PARENT_PATH directory)
  file(INSTALL DESTINATION "${directory}" TYPE DIRECTORY FILES "")
  file(WRITE "$ENV{DESTDIR}${path}" "${text}")
  file(CHMOD "$ENV{DESTDIR}${path}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${path}" PARENT_SCOPE)
endfunction()

execute_process(COMMAND "${program_dir}/scribed" --reference-roff OUTPUT_VARIABLE keys COMMAND_ERROR_IS_FATAL ANY)
file(READ "${CMAKE_CURRENT_LIST_DIR}/../man/scribe.conf.5.in" page)
string(REPLACE "@keys@\n" "${keys}" page "${page}")
install_text("${man_dir}/man5/scribe.conf.5" "${page}")

execute_process(COMMAND "${program_dir}/scribe_ctrl" completion bash OUTPUT_VARIABLE script COMMAND_ERROR_IS_FATAL ANY)
install_text("${data_dir}/bash-completion/completions/scribe_ctrl" "${script}")
execute_process(COMMAND "${program_dir}/scribe_ctrl" completion zsh OUTPUT_VARIABLE script COMMAND_ERROR_IS_FATAL ANY)
if(prefix STREQUAL "/usr")
  install_text("${data_dir}/zsh/vendor-completions/_scribe_ctrl" "${script}")
else()
  install_text("${data_dir}/zsh/site-functions/_scribe_ctrl" "${script}")
endif()
