"""Public graphs whose nodes have properties, and a way to put one in a user's own database."""

import csv
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
from harness import data_folder
from neo4j import GraphDatabase

from kgstore.files import read_facts
from kgstore.graph import Graph
from kgstore.records import Triple
from kgstore.service.session import Session

# Each label's file and key, and each relationship's file, ends and their columns.
NORTHWIND_NODES = {
    "Category": ("categories", "categoryID"),
    "Customer": ("customers", "customerID"),
    "Employee": ("employees", "employeeID"),
    "Order": ("orders", "orderID"),
    "Product": ("products", "productID"),
    "Region": ("regions", "regionID"),
    "Shipper": ("shippers", "shipperID"),
    "Supplier": ("suppliers", "supplierID"),
    "Territory": ("territories", "territoryID"),
}
NORTHWIND_LINKS = {
    "PURCHASED": ("orders", "Customer", "customerID", "Order", "orderID"),
    "SOLD": ("orders", "Employee", "employeeID", "Order", "orderID"),
    "SHIPPED_BY": ("orders", "Order", "orderID", "Shipper", "shipVia"),
    "PART_OF": ("products", "Product", "productID", "Category", "categoryID"),
    "SUPPLIES": ("products", "Supplier", "supplierID", "Product", "productID"),
    "REPORTS_TO": ("employees", "Employee", "employeeID", "Employee", "reportsTo"),
    "IN_REGION": ("territories", "Territory", "territoryID", "Region", "regionID"),
    "ORDERS": ("order-details", "Order", "orderID", "Product", "productID"),
    "COVERS": ("employee-territories", "Employee", "employeeID", "Territory", "territoryID"),
}
WITH_NO_KEY = ("ORDERS", "COVERS")


def northwind() -> Graph:
    """As Neo4j's LOAD CSV reads it: an unquoted comma moves the fields after it."""

    def rows(name: str) -> list[dict[str, str]]:
        with (data_folder() / "wild" / "northwind" / f"{name}.csv").open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    nodes = {
        f"{label}:{row[key]}": {name: _typed(name, own) for name, own in row.items() if name}
        for label, (file, key) in NORTHWIND_NODES.items()
        for row in rows(file)
    }
    facts = [
        (f"{head}:{row[near]}", relation, f"{tail}:{row[far]}")
        for relation, (file, head, near, tail, far) in NORTHWIND_LINKS.items()
        for row in rows(file)
    ]
    graph = Graph.from_facts(fact for fact in facts if fact[0] in nodes and fact[2] in nodes)
    graph = graph.renumbered([*graph.entities, *nodes], [])
    labels = {id_: id_.partition(":")[0] for id_ in nodes}
    return replace(graph, properties=nodes, labels=labels, namespaced=True)


def stackoverflow() -> Graph:
    folder, edges = data_folder() / "wild" / "stackoverflow", []
    for file in sorted(folder.glob("relationships.*")):
        pairs = pd.read_csv(file, dtype=str)
        edges += [(head, file.name.split(".")[1], tail) for head, tail in pairs.to_numpy()]
    lists = {file.name.split(".")[1]: file for file in sorted(folder.glob("nodes.*"))}
    labels = {
        id_: kind for kind, file in lists.items() for id_ in pd.read_csv(file, dtype=str).iloc[:, 0]
    }
    frame = pd.DataFrame(edges, columns=["head", "relation", "tail"])
    graph = Graph.from_facts([]).extended(read_facts(frame, nodes=[*lists.values()]))
    return replace(graph, labels=labels)


def hide(graph: Graph, share: float, seed: int, relation: str | None = None) -> list[Triple]:
    facts = np.random.default_rng(seed).permutation(graph.triples)
    facts = facts if relation is None else facts[facts[:, 1] == graph.relation(relation)]
    return graph.decode(facts[: round(share * len(facts))])


def create(graph: Graph, workspace: Session) -> None:
    """With the user's own labels and types, as if kgstore had never seen the database."""
    login = workspace.login()
    nodes = [(graph.labels[id_], graph.properties[id_]) for id_ in graph.entities]
    query = """CALL () { UNWIND $nodes AS row CREATE (n:$(row[0])) SET n = row[1]
                         RETURN collect(n) AS made }
               UNWIND $facts AS fact WITH made[fact[0]] AS h, made[fact[2]] AS t, fact
               CREATE (h)-[:$($types[fact[1]])]->(t)"""
    with GraphDatabase.driver(login.uri, auth=(login.username, login.password)) as driver:
        driver.execute_query(
            query, nodes=nodes, facts=graph.triples.tolist(), types=graph.relations
        )


def _typed(name: str, text: str) -> object:
    for read, wanted in ((datetime.fromisoformat, "Date"), (float, "Price"), (float, "freight")):
        if name.endswith(wanted) and text.replace(".", "")[:2].isdigit():
            return read(text)
    return text
