// SPDX-License-Identifier: MIT
// Works until a folder holds 105 MB. Usage: Workload FOLDER [SOURCE...]
// With sources it compiles them, which gives deep stacks that seldom repeat. Otherwise it sorts.
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import javax.tools.ToolProvider;

public class Workload {
    static volatile int sink;

    static void work(String[] sources, Random random) {
        if (sources.length == 0)
            sink += random.ints(10000).sorted().sum();
        else if (ToolProvider.getSystemJavaCompiler().run(null, null, null, sources) != 0)
            System.exit(1);
    }

    static long size(Path folder) throws Exception {
        try (var files = Files.walk(folder)) {
            return files.map(Path::toFile).mapToLong(File::length).sum();
        }
    }

    public static void main(String[] arguments) throws Exception {
        String[] sources = Arrays.copyOfRange(arguments, 1, arguments.length);
        for (int i = 0; i < 2; i++) {
            Random random = new Random(i);
            Thread.ofPlatform().daemon().name("worker-" + i).start(() -> {
                while (true)
                    work(sources, random);
            });
        }
        while (size(Path.of(arguments[0])) < 105_000_000)
            Thread.sleep(500);
    }
}
