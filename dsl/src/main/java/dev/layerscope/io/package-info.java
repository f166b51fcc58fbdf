/** Files, JSON and digests, with errors that say what failed. */
package dev.layerscope.io;
