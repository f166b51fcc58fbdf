/** Ties the graphs that ExecuTorch records to one another, and makes a network of them. */
package dev.layerscope.align;
