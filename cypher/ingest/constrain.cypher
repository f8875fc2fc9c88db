// Makes entity ids unique, and indexes them.
CREATE CONSTRAINT kgstore_entity_id IF NOT EXISTS FOR (entity:Entity) REQUIRE entity.id IS UNIQUE
