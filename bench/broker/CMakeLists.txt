offloop_bench_module(tasks tasks.c)
offloop_bench_program(caller caller.c)
