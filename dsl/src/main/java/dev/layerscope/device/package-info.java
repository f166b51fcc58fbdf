/** Starts a program on the emulator or over adb, and fetches what it gives. */
package dev.layerscope.device;
