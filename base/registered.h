#pragma once

// Evaluates to the address of the constant `name`, which another translation unit defines, so that
// a registry entry takes one line and needs no header.
#define NEARWELL_REGISTERED(Type, name) \
  [] {                                  \
    extern const Type name;             \
    return &name;                       \
  }()
