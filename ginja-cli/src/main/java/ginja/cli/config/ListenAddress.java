package ginja.cli.config;

import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.TypeConversionException;

/** Where to accept connections. The host is as typed, so an IPv6 address has its brackets. */
public record ListenAddress(String host, int port) {
    private static final String LOOPBACK = "127.0.0.1";
    private static final Pattern FORM =
            Pattern.compile("(?:(?<host>\\[[\\w:.%]+]|[\\w.-]*)\\s*:\\s*)?(?<port>\\d{1,9})");

    static ListenAddress parse(String typed) {
        Matcher form = FORM.matcher(typed.strip());
        if (!form.matches()) {
            throw new TypeConversionException(
                    "'%s' is not PORT or HOST:PORT, such as 9650, 10.0.0.5:9650 or [::1]:9650"
                            .formatted(typed));
        }
        int port = Integer.parseInt(form.group("port"));
        if (port < 1 || port > 65_535) {
            throw new TypeConversionException("%d is not a port from 1 to 65535".formatted(port));
        }
        // Other exporters take this for every interface, which nobody should get by accident.
        if ("".equals(form.group("host"))) {
            throw new TypeConversionException(
                    "'%s' names no host: write %d for this machine only, or 0.0.0.0:%d for all"
                            .formatted(typed, port, port));
        }
        return new ListenAddress(Objects.requireNonNullElse(form.group("host"), LOOPBACK), port);
    }

    @Override
    public String toString() {
        return host + ":" + port;
    }
}
