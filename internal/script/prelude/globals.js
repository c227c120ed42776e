// What a script sees, and the two functions that vm.go calls.

for (const [name, value] of Object.entries({ fs, console, Buffer, TextEncoder, TextDecoder })) {
  Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
}

return [settle, fail];
