/** Tries a store out. */
@NullMarked
package ginja.core.check;

import org.jspecify.annotations.NullMarked;
