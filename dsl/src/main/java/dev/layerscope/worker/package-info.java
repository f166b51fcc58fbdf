/** Finds and starts the Python worker, and calls it. */
package dev.layerscope.worker;
