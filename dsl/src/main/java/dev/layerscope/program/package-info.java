/** Where a program comes from: a model, a saved folder or a .pte. */
package dev.layerscope.program;
