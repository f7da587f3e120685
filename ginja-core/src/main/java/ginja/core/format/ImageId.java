package ginja.core.format;

/** An image, by the epoch that wrote it and its number there. */
public record ImageId(long epoch, long number) {
    void encode(ObjectWriter out) {
        out.putLong(epoch).putLong(number);
    }

    static ImageId decode(ObjectReader in) {
        return new ImageId(in.getLong(Keys.MAX_NUMBER), in.getLong(Keys.MAX_NUMBER));
    }

    public boolean isBefore(ImageId other) {
        return epoch < other.epoch || (epoch == other.epoch && number < other.number);
    }

    @Override
    public String toString() {
        return epoch + "." + number;
    }
}
