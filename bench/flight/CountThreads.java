// SPDX-License-Identifier: MIT
// Counts CPU samples by thread name with the JDK's reader. Usage: CountThreads FILE
import java.nio.file.Path;
import java.util.HashMap;
import jdk.jfr.consumer.RecordingFile;

public class CountThreads {
    public static void main(String[] arguments) throws Exception {
        var counts = new HashMap<String, long[]>();
        try (var file = new RecordingFile(Path.of(arguments[0]))) {
            while (file.hasMoreEvents()) {
                var event = file.readEvent();
                if (!event.getEventType().getName().equals("jdk.ExecutionSample"))
                    continue;
                var thread = event.getThread("sampledThread");
                String name = thread == null ? null : thread.getOSName();
                counts.computeIfAbsent(name == null ? "" : name, key -> new long[1])[0]++;
            }
        }
        counts.forEach((name, count) -> System.out.println(name + " " + count[0]));
    }
}
