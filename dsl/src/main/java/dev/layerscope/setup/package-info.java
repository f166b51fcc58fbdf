/** Builds ExecuTorch's runner for a device, from the user's SDK and NDK. */
package dev.layerscope.setup;
