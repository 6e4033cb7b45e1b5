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
            "If you have done that, run: cmcore addin doctor", vbExclamation, "Classical model"
    Else
        Application.Run "'cmcore.xlam'!RunButton", action
    End If
End Sub

Public Sub PressNewStudy()
    Press "new_study"
End Sub

Public Sub PressPrepareGrid()
    Press "prepare_grid"
End Sub

Public Sub PressCheck()
    Press "check"
End Sub

Public Sub PressCompute()
    Press "compute"
End Sub

Public Sub PressRobustness()
    Press "robustness"
End Sub

Public Sub PressImport()
    Press "import_study"
End Sub

Public Sub PressExport()
    Press "export_study"
End Sub

Public Sub PressSelfTest()
    Press "self_test"
End Sub
