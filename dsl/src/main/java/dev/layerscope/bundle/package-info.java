/** Writes and reads .scope files. */
package dev.layerscope.bundle;
