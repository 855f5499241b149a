// The other end of the `line-fixture` profile: a feeder that runs until a sensor sees the part.
// Tested against: an ATmega328P (Arduino Uno) in simavr; no real board.
//
//   ID 17        CELLFIX 1 17      Who is there? Moves nothing.
//                BUSY CELLFIX 1 17 The same, while the feeder runs. So the console knows that a stop was obeyed.
//   RESET 18 3   OK 18, or ERR ... Present start state 3. The answer comes when the feeder has stopped.
//   STOP         no answer         Stop the feeder where it is.
//                READY             Sent unasked after every restart.
//
// Never wait in loop(): STOP must be heard while the feeder runs. This is no safety function.

#include <Arduino.h>

#ifndef FEED_LIMIT_MS
#define FEED_LIMIT_MS 10000UL  // Shorter than the profile's timeout, and the most that a dead console can cost.
#endif

const unsigned long FEED_AT_LEAST_MS = 100;  // So that the last part has left the sensor.
const uint8_t SENSOR_PIN = 2;                // Low while it sees a part.
const uint8_t FEEDER_PIN = 3;                // High runs the feeder. Pull it down: it floats during a restart.
const uint8_t FIRST_SCENE_PIN = 4;           // Pins 4 to 11 give the start state's number in binary.
const uint8_t SCENE_PINS = 8;

char line[40];
uint8_t length = 0;
bool damaged = false;
bool feeding = false;
long feedSeq = 0;
unsigned long feedBegan = 0;

void setFeeder(bool on) {
  feeding = on;
  digitalWrite(FEEDER_PIN, on ? HIGH : LOW);
}

void say(const __FlashStringHelper *words, long seq) {
  Serial.print(words);
  Serial.println(seq);
}

// The next word of the line as a whole number, or -1.
long nextNumber() {
  const char *word = strtok(NULL, " ");
  if (!word || strlen(word) > 9 || strspn(word, "0123456789") != strlen(word)) return -1;
  return atol(word);
}

void beginReset(long seq, long scene) {
  if (feeding) return say(F("ERR busy "), seq);
  if (scene >> SCENE_PINS) return say(F("ERR no such scene "), seq);
  for (uint8_t place = 0; place < SCENE_PINS; place++) {
    digitalWrite(FIRST_SCENE_PIN + place, bitRead(scene, place));
  }
  feedSeq = seq;
  feedBegan = millis();
  setFeeder(true);
}

void obey() {
  const char *command = strtok(line, " ");
  if (!command) return;
  const long seq = nextNumber();
  const long scene = nextNumber();
  if (!strcmp(command, "STOP")) {
    setFeeder(false);
  } else if (!strcmp(command, "ID") && seq >= 0) {
    if (feeding) Serial.print(F("BUSY "));
    say(F("CELLFIX 1 "), seq);
  } else if (!strcmp(command, "RESET") && seq >= 0 && scene >= 0) {
    beginReset(seq, scene);
  } else {
    Serial.println(F("ERR unknown command"));
  }
}

void hear(char sign) {
  if (sign == '\n' || sign == '\r') {
    line[length] = '\0';
    if (damaged) {
      Serial.println(F("ERR damaged line"));
    } else {
      obey();
    }
    length = 0;
    damaged = false;
  } else if (sign < ' ' || length == sizeof line - 1) {
    damaged = true;
  } else {
    line[length++] = sign;
  }
}

void setup() {
  pinMode(SENSOR_PIN, INPUT_PULLUP);
  pinMode(FEEDER_PIN, OUTPUT);
  for (uint8_t place = 0; place < SCENE_PINS; place++) pinMode(FIRST_SCENE_PIN + place, OUTPUT);
  Serial.begin(115200);
  Serial.println(F("READY"));
}

void loop() {
  if (Serial.available()) hear(Serial.read());
  if (!feeding) return;
  const unsigned long elapsed = millis() - feedBegan;
  if (elapsed >= FEED_AT_LEAST_MS && digitalRead(SENSOR_PIN) == LOW) {
    setFeeder(false);
    say(F("OK "), feedSeq);
  } else if (elapsed >= FEED_LIMIT_MS) {
    setFeeder(false);
    say(F("ERR no part "), feedSeq);
  }
}
