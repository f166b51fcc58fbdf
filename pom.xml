<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.layerscope</groupId>
  <artifactId>layerscope</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>
  <name>Layerscope</name>
  <description>Finds the layer at which a PyTorch model goes wrong on a Qualcomm NPU.</description>

  <modules>
    <module>dsl</module>
    <module>kernel</module>
    <module>bench</module>
  </modules>

  <properties>
    <maven.compiler.release>25</maven.compiler.release>
    <maven.compiler.parameters>true</maven.compiler.parameters>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2026-01-01T00:00:00Z</project.build.outputTimestamp>
    <slf4j.version>2.0.20</slf4j.version>
    <tablesaw.version>0.44.4</tablesaw.version>
    <!-- Short tests end before the optimizing JIT compiler (level 4) has repaid its time. -->
    <test.jit.level>1</test.jit.level>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>com.google.guava</groupId>
        <artifactId>guava</artifactId>
        <version>33.8.0-jre</version>
      </dependency>
      <dependency>
        <groupId>org.slf4j</groupId>
        <artifactId>slf4j-api</artifactId>
        <version>${slf4j.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
      <version>1.0.1</version>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>6.1.3</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <version>3.27.7</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.16.0</version>
          <configuration>
            <compilerArgs>
              <arg>--add-modules=jdk.incubator.vector</arg>
            </compilerArgs>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.6.1</version>
          <configuration>
            <!-- Tests run in a comma-decimal locale, where careless formatting shows. Only the
                 hottest code is optimized, since the cores are needed for Python. -->
            <argLine>
              --add-exports java.base/jdk.internal.module=ALL-UNNAMED
              --sun-misc-unsafe-memory-access=allow -Djava.awt.headless=true
              -Duser.language=de -Duser.country=DE -XX:+UseSerialGC
              -XX:Tier4InvocationThreshold=150000 -XX:Tier4MinInvocationThreshold=20000
              -XX:Tier4CompileThreshold=400000 -XX:Tier4BackEdgeThreshold=1000000
              -XX:TieredStopAtLevel=${test.jit.level}
            </argLine>
            <redirectTestOutputToFile>true</redirectTestOutputToFile>
            <!-- Lowering uses one core, so two classes run side by side. In this order the
                 longest come early, so that neither core is idle for long. -->
            <forkCount>2</forkCount>
            <runOrder>reversealphabetical</runOrder>
            <environmentVariables>
              <OMP_NUM_THREADS>1</OMP_NUM_THREADS>
            </environmentVariables>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.5.1</version>
          <configuration>
            <archive>
              <manifest>
                <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
              </manifest>
            </archive>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>

  <profiles>
    <!-- The linters. Set-up builds without them, and `./layerscope test` with them. -->
    <profile>
      <id>checks</id>
      <!-- Users fetch Spark only when they first need it. -->
      <modules>
        <module>spark</module>
      </modules>
      <properties>
        <maven.compiler.failOnWarning>true</maven.compiler.failOnWarning>
      </properties>
      <build>
        <!-- Apart, so that classes compiled without the checks never count as checked. -->
        <directory>${project.basedir}/target/checked</directory>
        <plugins>
          <plugin>
            <groupId>com.diffplug.spotless</groupId>
            <artifactId>spotless-maven-plugin</artifactId>
            <version>3.11.0</version>
            <configuration>
              <java>
                <googleJavaFormat>
                  <version>1.36.1</version>
                </googleJavaFormat>
                <removeUnusedImports/>
              </java>
            </configuration>
            <executions>
              <execution>
                <phase>validate</phase>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <compilerArgs>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
                <arg>--add-modules=jdk.incubator.vector</arg>
                <arg>-Xlint:all,-incubating,-processing,-classfile,-serial,-path</arg>
              </compilerArgs>
              <annotationProcessorPaths>
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>2.53.0</version>
                </path>
                <path>
                  <groupId>com.uber.nullaway</groupId>
                  <artifactId>nullaway</artifactId>
                  <version>0.14.4</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>-Xplugin:ErrorProne -Xep:NullAway:ERROR -XepOpt:NullAway:AnnotatedPackages=dev.layerscope</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>-Xplugin:ErrorProne -Xep:NullAway:OFF -XepOpt:NullAway:AnnotatedPackages=dev.layerscope</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
