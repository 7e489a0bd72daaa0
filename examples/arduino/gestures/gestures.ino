// Recognises activities with an analog accelerometer on A0 to A2, and learns from its user.
// Run `neurosim design` with `--window` on a log of the three axes, as docs/hardware.md shows, and
// copy the model.h and model.c that it writes into this folder.
//
// In the serial monitor, send the number of a class while you perform it, and the model learns.
// Send a full stop when you are done, and the model is saved. Send r to forget what was learned.

#include <EEPROM.h>

#include "model.h"

static_assert(MODEL_CHANNELS == 3, "The design must take the three axes.");
static_assert(MODEL_CLASSES <= 10, "One digit must name each class.");
static_assert(MODEL_SAVED_BYTES <= E2END + 1, "The learned state must fit the EEPROM.");

const unsigned long PERIOD_MICROSECONDS = 20000;  // 50 Hz. Use the rate of your training log.
const int NOT_TEACHING = -1;

model_state model;
int taught = NOT_TEACHING;   // The class that the user is performing, while the model learns.
unsigned long last_reading;  // When the latest reading was due, in microseconds.

// Keep what the model has learned in the EEPROM.
void save() {
  uint8_t bytes[MODEL_SAVED_BYTES];
  model_save(&model, bytes);
  EEPROM.put(0, bytes);  // This writes only the bytes that have changed.
}

// Load what was learned before. If the EEPROM is empty or damaged, the model stays as exported.
void restore() {
  uint8_t bytes[MODEL_SAVED_BYTES];
  EEPROM.get(0, bytes);
  const bool is_refused = model_load(&model, bytes) == MODEL_REFUSED;
  Serial.println(is_refused ? F("The model is as shipped.") : F("The model is as last saved."));
}

// Act on one character from the serial monitor.
void obey(int command) {
  if (command >= '0' && command < '0' + MODEL_CLASSES) {
    taught = command - '0';
  } else if (command == '.' || command == 'r') {
    if (command == 'r') model_reset(&model);
    taught = NOT_TEACHING;
    save();
  } else {
    return;
  }
  model_restart(&model);  // No window may span two activities, or the pause of saving.
  last_reading = micros();
}

void setup() {
  Serial.begin(115200);
  model_reset(&model);
  restore();
  last_reading = micros();
}

void loop() {
  if (Serial.available()) obey(Serial.read());
  if (micros() - last_reading < PERIOD_MICROSECONDS) return;
  last_reading += PERIOD_MICROSECONDS;

  // The log holds the converter's counts, so every entry of MODEL_READING_SCALES is 1.
  const int32_t readings[MODEL_CHANNELS] = {analogRead(A0), analogRead(A1), analogRead(A2)};
  model_input_t sample[MODEL_FEATURES];
  if (!model_push(&model, readings, sample)) return;  // The window is not complete yet.

  const int answer = model_predict(&model, sample);
  Serial.print(model_labels[answer]);
  Serial.print(F(", with a lead of "));
  Serial.println(model_confidence(&model) * MODEL_CONFIDENCE_STEP, 3);
  if (taught != NOT_TEACHING) model_learn(&model, sample, taught);
}
