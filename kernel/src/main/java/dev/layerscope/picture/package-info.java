/** Draws plots as PNG, for viewers that run no JavaScript. */
package dev.layerscope.picture;
