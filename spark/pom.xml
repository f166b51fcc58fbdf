<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.layerscope</groupId>
    <artifactId>layerscope</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>layerscope-spark</artifactId>
  <name>Layerscope's application for Spark</name>

  <properties>
    <!-- It runs in the cluster's own Java, which may be the oldest that Spark 4 takes. -->
    <maven.compiler.release>17</maven.compiler.release>
  </properties>

  <dependencyManagement>
    <dependencies>
      <!-- Spark's module for Scala refuses any other release. -->
      <dependency>
        <groupId>com.fasterxml.jackson</groupId>
        <artifactId>jackson-bom</artifactId>
        <version>2.21.2</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-core_2.13</artifactId>
      <version>4.3.0</version>
    </dependency>
  </dependencies>

  <build>
    <finalName>layerscope-spark</finalName>
  </build>
</project>
