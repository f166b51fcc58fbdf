/** Reads ExecuTorch's file formats, without Python. */
package dev.layerscope.executorch;
