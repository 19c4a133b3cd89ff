foreach(part containers cpus histogram)
  offloop_test(${part}_test)
endforeach()
