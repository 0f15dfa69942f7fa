#pragma once

namespace recurra {

/// Sets the process's check for a request to stop, such as Ctrl-C. The check throws to abandon the call.
void set_interrupt_check(void (*check)());

/// To be called on the caller's thread between pieces of long work, about every 50 ms and never in a short call.
void poll_interrupt();

}  // namespace recurra
