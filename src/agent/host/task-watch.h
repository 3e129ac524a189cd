#pragma once

#include <stdbool.h>

// Has this program's tasks watched, if its variables ask for that. It returns whether they do.
__attribute__((visibility("hidden"))) bool watch_tasks(void);
