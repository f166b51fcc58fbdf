/** Writes Python scripts that build a program or reproduce a fault. */
package dev.layerscope.script;
