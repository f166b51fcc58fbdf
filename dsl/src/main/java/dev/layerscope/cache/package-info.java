/** Folders on disk that are named for the content of what made them. */
package dev.layerscope.cache;
