offloop_fixture(native fixtures/native.c)
