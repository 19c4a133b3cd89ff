/* Shared libraries that are not usable modules. */
#include <offloop/module.h>

#if defined(WRONG_ABI)
OL_EXPORT const ol_module offloop_module = {.abi_version = OL_ABI_VERSION + 98};
#elif defined(NO_FUNCTION)
OL_MODULE({.name = "hollow"});
#elif defined(SAME_NAME)
static int nothing(ol_call *call) { return ol_reply(call, "", 0); }
OL_MODULE({.name = "twin", .run = nothing}, {.name = "twin", .run = nothing});
#else
OL_EXPORT const int not_a_module = 1;
#endif
