#include "tasks.h"

OL_MODULE_WITH(set_up, tear_down, MODULE_TASKS);
