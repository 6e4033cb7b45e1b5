Attribute VB_Name = "SheetButtons"
' The only code in a study workbook. It holds no version and no path, so a study moves freely.
Option Explicit

Private Sub Press(ByVal action As String)
    Dim installed As Workbook
    On Error Resume Next
    Set installed = Application.Workbooks("cmcore.xlam")
    On Error GoTo 0
    If installed Is Nothing Then
        MsgBox "These buttons need the cmcore add-in, which this Excel has not loaded." & vbLf & vbLf & _
            "Install cmcore, close Excel, and in a terminal run: cmcore addin install" & vbLf & _
            "If you have done that, run: cmcore addin doctor" & vbLf & vbLf & _
            "In LibreOffice, use the Classical model menu instead.", vbExclamation, "Classical model"
    Else
        Application.Run "'cmcore.xlam'!RunButton", action
    End If
End Sub
