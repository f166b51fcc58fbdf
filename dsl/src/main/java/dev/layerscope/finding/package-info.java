/** The conclusions of a diagnosis as plain data. Bundles store these records. */
package dev.layerscope.finding;
