/** Writes a file whole or not at all, and keeps an output from replacing an input. */
package dev.layerscope.disk;
