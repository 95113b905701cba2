"""A folder of files, on this machine (`sftp.local`) or on an SFTP server (`sftp.remote`).

Only `sftp.remote` loads paramiko, which is slow to import.
"""

from sftp.folder import FileInfo, Folder, FolderError, Missing

__all__ = ["FileInfo", "Folder", "FolderError", "Missing"]
