/** Checks that pass or fail: of the tools, a device, a program or its stages. */
package dev.layerscope.verify;
