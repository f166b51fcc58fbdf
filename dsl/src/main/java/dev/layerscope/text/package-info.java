/** Formats numbers and names for people. */
package dev.layerscope.text;
