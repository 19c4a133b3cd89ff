add_library(offloop_args STATIC args.c quantity.c)
