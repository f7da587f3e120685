<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>ginja</groupId>
    <artifactId>ginja-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>ginja-processors</artifactId>
  <description>All that Ginja knows about database engines</description>

  <dependencies>
    <dependency>
      <groupId>ginja</groupId>
      <artifactId>ginja-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>ginja</groupId>
      <artifactId>ginja-core</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.google.code.gson</groupId>
      <artifactId>gson</artifactId>
    </dependency>
    <dependency>
      <groupId>net.jqwik</groupId>
      <artifactId>jqwik</artifactId>
    </dependency>
  </dependencies>

  <profiles>
    <!-- For ./dev fuzz, which runs every module's targets on this module's test class path. -->
    <profile>
      <id>fuzz</id>
      <dependencies>
        <dependency>
          <groupId>com.code-intelligence</groupId>
          <artifactId>jazzer</artifactId>
          <version>0.30.0</version>
          <scope>test</scope>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
