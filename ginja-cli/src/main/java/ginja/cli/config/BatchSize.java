package ginja.cli.config;

import picocli.CommandLine.TypeConversionException;

/** The value of {@code --batch}: a number of commits, or {@link #AUTO}. */
record BatchSize(int commits) {
    static final BatchSize AUTO = new BatchSize(0);

    static BatchSize parse(String typed) {
        if (typed.strip().equalsIgnoreCase("auto")) {
            return AUTO;
        }
        try {
            return new BatchSize(Values.count(typed));
        } catch (TypeConversionException e) {
            throw new TypeConversionException(e.getMessage() + ", nor auto");
        }
    }
}
