/** What a report says, before any view lays it out. Bundles store these records. */
package dev.layerscope.report;
