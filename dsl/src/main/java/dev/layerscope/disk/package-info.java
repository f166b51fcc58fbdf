/** Writes a file so that it appears whole or not at all. */
package dev.layerscope.disk;
