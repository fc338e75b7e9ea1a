"""The environment variables that hold secrets, which stay out of command lines and logs."""

PASSWORD_VARIABLE = "MMGESTURE_MQTT_PASSWORD"
TOKEN_VARIABLE = "MMGESTURE_TOKEN"
