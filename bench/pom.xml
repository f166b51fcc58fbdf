<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.layerscope</groupId>
    <artifactId>layerscope</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>layerscope-bench</artifactId>
  <name>Layerscope benchmarks</name>

  <dependencies>
    <dependency>
      <groupId>dev.layerscope</groupId>
      <artifactId>layerscope-kernel</artifactId>
      <version>${project.version}</version>
    </dependency>
    <!-- The rules of the architecture are here, since this module sees the classes of all three. -->
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <version>1.5.1</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <finalName>layerscope-bench</finalName>
    <resources>
      <resource>
        <directory>src/main/python</directory>
        <includes>
          <include>**/*.py</include>
          <include>**/*.npy</include>
        </includes>
      </resource>
    </resources>
  </build>
</project>
