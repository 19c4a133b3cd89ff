foreach(part arena mailbox presence queue)
  offloop_test(${part}_test)
endforeach()
