/** Has the worker run ExecuTorch's stages, and explains their failures. */
package dev.layerscope.pipeline;
