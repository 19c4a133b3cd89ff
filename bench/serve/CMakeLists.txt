offloop_bench_module(tasks tasks.c)
