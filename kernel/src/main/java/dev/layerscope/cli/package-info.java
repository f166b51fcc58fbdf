/** The command line. */
package dev.layerscope.cli;
