"""The XMP properties that stay. They are known by their namespace, whatever their prefix."""

from typing import Any
from xml.dom import XML_NAMESPACE, XMLNS_NAMESPACE, minidom

ADOBE, IPTC = "http://ns.adobe.com/", "http://iptc.org/std/"
SYNTAX = {XML_NAMESPACE, XMLNS_NAMESPACE, "http://www.w3.org/1999/02/22-rdf-syntax-ns#"}
WHOLE = {
    "adobe:ns:meta/",
    "http://purl.org/dc/elements/1.1/",
    "http://creativecommons.org/ns#",
    "http://ns.useplus.org/ldf/xmp/1.0/",
    "http://cipa.jp/exif/1.0/",
    "http://ns.google.com/photos/1.0/panorama/",
    "http://www.dji.com/drone-dji/1.0/",
    f"{ADOBE}xap/1.0/rights/",
    f"{ADOBE}tiff/1.0/",
    f"{ADOBE}exif/1.0/",
    f"{ADOBE}exif/1.0/aux/",
}
IN_PART = {
    f"{ADOBE}xap/1.0/": "CreateDate ModifyDate MetadataDate CreatorTool Rating Label",
    f"{ADOBE}xap/1.0/mm/": "DocumentID OriginalDocumentID InstanceID",
    f"{ADOBE}lightroom/1.0/": "hierarchicalSubject",
    f"{ADOBE}photoshop/1.0/": (
        "AuthorsPosition CaptionWriter Category City ColorMode Country Credit DateCreated Headline "
        "ICCProfile Instructions Source State SupplementalCategories TransmissionReference Urgency"
    ),
    f"{IPTC}Iptc4xmpCore/1.0/xmlns/": (
        "CountryCode IntellectualGenre Location Scene SubjectCode CreatorContactInfo CiAdrCity "
        "CiAdrCtry CiAdrExtadr CiAdrPcode CiAdrRegion CiEmailWork CiTelWork CiUrlWork"
    ),
    f"{IPTC}Iptc4xmpExt/2008-02-29/": (
        "DigitalSourceType Event PersonInImage LocationCreated LocationShown City CountryCode "
        "CountryName ProvinceState Sublocation WorldRegion"
    ),
}


def _stays(node: Any) -> bool:
    space = node.namespaceURI
    return space in SYNTAX | WHOLE or node.localName in IN_PART.get(space, "").split()


def _prune(element: Any) -> None:
    for attribute in list(element.attributes.values()):
        if not _stays(attribute):
            element.removeAttribute(attribute.name)
    for child in list(element.childNodes):
        if child.nodeType == child.ELEMENT_NODE and _stays(child):
            _prune(child)
        elif child.nodeType not in (child.TEXT_NODE, child.CDATA_SECTION_NODE):
            element.removeChild(child)


def harmless(packet: bytes) -> bytes:
    document = minidom.parseString(packet.strip(b"\0 \t\r\n"))
    root = document.documentElement
    if root is None or not _stays(root):
        return b""
    _prune(root)
    body = root.toxml().encode()
    return b'<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>%b<?xpacket end="w"?>' % body
