package ginja.it.bench;

import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Arrays;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** The distance to the store: it delays TCP in one direction, so each round trip pays once. */
final class Relay implements AutoCloseable {
    private final ServerSocket listener =
            new ServerSocket(0, 128, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final AtomicLong bytes = new AtomicLong();
    private volatile long delayNanos;

    Relay(int targetPort) throws IOException {
        threads.submit(
                () -> {
                    while (true) {
                        Socket client = listener.accept();
                        Socket server = new Socket(InetAddress.getLoopbackAddress(), targetPort);
                        threads.submit(() -> copy(client, server, () -> delayNanos));
                        threads.submit(() -> copy(server, client, () -> 0));
                    }
                });
    }

    int port() {
        return listener.getLocalPort();
    }

    void setRoundTrip(int millis) {
        delayNanos = TimeUnit.MILLISECONDS.toNanos(millis);
    }

    /** In both directions, with TLS and HTTP. */
    long bytes() {
        return bytes.get();
    }

    private Void copy(Socket from, Socket to, LongSupplier delay) throws IOException {
        ExecutorService sender = Executors.newSingleThreadExecutor();
        try {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[256 << 10];
            OutputStream out = to.getOutputStream();
            for (int count; (count = from.getInputStream().read(buffer)) > 0; ) {
                bytes.addAndGet(count);
                byte[] chunk = Arrays.copyOf(buffer, count);
                long due = System.nanoTime() + delay.getAsLong();
                sender.submit(() -> send(chunk, due, out));
            }
        } finally {
            sender.submit(
                    () -> {
                        to.close();
                        return null;
                    });
            sender.shutdown();
        }
        return null;
    }

    private static Void send(byte[] chunk, long dueNanos, OutputStream out) throws IOException {
        while (dueNanos - System.nanoTime() > 0) {
            LockSupport.parkNanos(dueNanos - System.nanoTime());
        }
        out.write(chunk);
        return null;
    }

    @Override
    public void close() throws IOException {
        listener.close();
        threads.shutdownNow();
    }
}
