// Every property `key` that the database has ever held.
CALL db.propertyKeys() YIELD propertyKey
RETURN propertyKey AS key
