// The runtime is compiled as one unit, because parsing the headers is most of each part's cost.
#include "device.cpp"
#include "faults.cpp"
#include "fiber.cpp"
#include "memory.cpp"
#include "scheduler.cpp"
#include "streams.cpp"
