# One target for each input type. scribed_inputs stands for all of them.
add_library(scribed_inputs INTERFACE)
function(scribed_input name)
  scribed_library(inputs/${name} scribed_api ${ARGN})
  target_link_libraries(scribed_inputs INTERFACE scribed_inputs_${name})
endfunction()

scribed_library(inputs/common scribed_net scribed_protocols_compression scribed_protocols_detection scribed_protocols_format)

scribed_input(forward scribed_inputs_common scribed_protocols_forward)
scribed_input(http scribed_inputs_common scribed_protocols_http scribed_protocols_otlp Boost::url)
scribed_input(journald scribed_inputs_common scribed_protocols_syslog PkgConfig::systemd)
scribed_input(redis scribed_net Boost::json)
scribed_input(syslog scribed_inputs_common scribed_protocols_syslog)
scribed_input(tail scribed_filters scribed_protocols_compression scribed_protocols_json PkgConfig::re2)
scribed_input(thrift scribed_net)
